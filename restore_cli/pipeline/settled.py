"""Adding damage that is already judged to a finding whose own suspects are still to be."""

from restore_cli.basics.declarations import Stage
from restore_cli.damage.spans import Spans
from restore_cli.pipeline.context import Context
from restore_cli.pipeline.damage_map import DamageMap
from restore_cli.pipeline.finding import Finding
from restore_cli.pipeline.judgement import judgement_of


def add_settled(spans: Spans, stage: Stage, finding: Finding, context: Context) -> None:
    """For what an exact rule has settled, or a model whose threshold is set by false alarms in whole recordings.

    One burst is no sign of clicks, nor is a file without clicks any less likely to have a burst. So the stage's other
    suspects are judged first and by themselves, and are dropped if they are doubted.
    """
    if not len(spans):
        return
    judgement = judgement_of(stage, finding, context)
    if not (judgement and judgement.is_believed):
        finding.damage, finding.suspects = DamageMap(), {}
    finding.damage.add(spans)
