"""The engines by name. Each module has a function `fill`, as `interface.Engine` describes."""

ENGINES = {
    "ml": "restore_cli.engines.ar.ml",
    "gibbs": "restore_cli.engines.ar.gibbs",
    "em": "restore_cli.engines.ar.em",
    "gabor-smc": "restore_cli.engines.gabor.smc",
}
