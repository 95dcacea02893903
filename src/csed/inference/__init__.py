"""From a model and a likelihood to a posterior: the library sum and the sampler."""
