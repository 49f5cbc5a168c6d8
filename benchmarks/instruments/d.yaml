# Invented: four near-infrared bands, finely drizzled, with a diffraction-limited PSF that widens towards the red.
name: D
pixel_scale_arcsec: 0.06
chip_px: [4096, 4096]
exposure_s: 140
exposures: 3
read_noise_e: 8
gain_e_per_adu: 1.5
full_well_e: 80000
noise_correlation_px: 1.1
psf: {kind: optical, diameter_m: 1.5, obscuration: 0.32, aberration_nm: 90, fwhm_arcsec: 0.1, spikes: 6}
bands:
  - {name: Y, wavelength_angstrom: 10600, zero_point_mag: 25.4, sky_e_per_s: 0.08}
  - {name: J, wavelength_angstrom: 12900, zero_point_mag: 25.4, sky_e_per_s: 0.08}
  - {name: H, wavelength_angstrom: 15800, zero_point_mag: 25.4, sky_e_per_s: 0.08}
  - {name: F, wavelength_angstrom: 18400, zero_point_mag: 24.9, sky_e_per_s: 0.1}
