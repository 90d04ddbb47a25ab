method: gibbs
burn-in: 2
iterations: 10
