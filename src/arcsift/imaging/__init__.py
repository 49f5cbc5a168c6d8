"""Images of any survey: reading, bands, noise, masks, sources, PSF, galaxy subtraction, tiles and stretches."""
