# Invented: three bands from 0.44 to 1.6 µm with PSFs of 0.66″ to 0.24″, and correlated noise.
name: B
pixel_scale_arcsec: 0.1
chip_px: [2048, 2048]
exposure_s: 300
exposures: 4
read_noise_e: 6
gain_e_per_adu: 2
full_well_e: 120000
noise_correlation_px: 1.0
psf: {kind: moffat, fwhm_arcsec: 0.3, beta: 2.2, spikes: 4}
bands:
  - {name: B, wavelength_angstrom: 4400, zero_point_mag: 25.6, sky_e_per_s: 0.2, blur: 2.05}
  - {name: Z, wavelength_angstrom: 9000, zero_point_mag: 25.2, sky_e_per_s: 0.5, blur: 1.4}
  - {name: H, wavelength_angstrom: 16000, zero_point_mag: 25.2, sky_e_per_s: 1.0}
