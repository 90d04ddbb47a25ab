"""Interpolation with an autoregressive (AR) model: the engines `ml`, `em` and `gibbs`.

Equation numbers are those of Medentzidou and Kotropoulos, "Restoration of Missing Data in Greek Folk Music by
Interpolation Techniques". Every engine alternates a model step (`model.py`) with a gap step (`gaps.py`).

x      a window's N samples, with the current estimate in the damaged places
p      the model's order
theta  its coefficients. The code keeps the prediction-error filter a = (1, -theta), called `taps`
e      the excitation (prediction error), with variance sigma^2. e = Kx, where K is the convolution with a
L      the matrix of past samples, so that also e = x - L theta. C is the inverse of L'L
Q, D   Q = K'K, so that e'e = x'Qx. D is the part of Q in the rows and columns of the damaged samples
"""
