"""PSF-Net, which removes blur and noise."""
