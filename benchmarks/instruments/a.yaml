# Invented: two near-infrared bands with PSFs of 0.8″ and 0.4″, heavy wings and strongly correlated noise.
name: A
pixel_scale_arcsec: 0.14
chip_px: [2048, 2048]
exposure_s: 300
exposures: 4
read_noise_e: 10
gain_e_per_adu: 2
full_well_e: 150000
noise_correlation_px: 1.3
psf: {kind: moffat, fwhm_arcsec: 0.47, beta: 1.8, spikes: 6}
bands:
  - {name: J, wavelength_angstrom: 12500, zero_point_mag: 26.4, sky_e_per_s: 4, blur: 2}
  - {name: H, wavelength_angstrom: 16500, zero_point_mag: 26.4, sky_e_per_s: 8}
