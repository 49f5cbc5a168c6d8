# HST ACS/WFC, one drizzled orbit. Zero points, sky and detector values are round estimates.
name: HST ACS
header_names: [ACS]
pixel_scale_arcsec: 0.05
chip_px: [4096, 2048]
exposure_s: 520
exposures: 4
read_noise_e: 4
dark_e_per_s: 0.01
gain_e_per_adu: 2
full_well_e: 80000
noise_correlation_px: 0.5
psf: {kind: optical, diameter_m: 2.4, obscuration: 0.33, aberration_nm: 30, fwhm_arcsec: 0.08, spikes: 4}
bands:
  - {name: F475W, wavelength_angstrom: 4750, zero_point_mag: 26.1, sky_e_per_s: 0.06}
  - {name: F606W, wavelength_angstrom: 5920, zero_point_mag: 26.5, sky_e_per_s: 0.13}
  - {name: F814W, wavelength_angstrom: 8050, zero_point_mag: 25.9, sky_e_per_s: 0.10}
