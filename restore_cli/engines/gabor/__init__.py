"""Gabor regression: audio as a sparse sum of windowed sinusoids (atoms).

The model is that of Wolfe, Godsill and Ng (2004). Its sequential form follows Claveria and Godsill's poster on
sequential MCMC, whose equations have no numbers.
"""
