method: gibbs
burn-in: 2
iterations: 10
reduction: 12
