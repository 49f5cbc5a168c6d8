"""The mock sky: catalogues, lensing, light, rendering, and injection into real images."""
