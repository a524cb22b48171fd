# What runs a reference that is written in PyTorch.
SHIPPED += python/reference
