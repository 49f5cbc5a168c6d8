# A DESI Legacy Surveys stack. The sky is set to give 5σ point-source depths near g 24.7, r 23.9 and z 23.0.
name: DESI Legacy
header_names: [DECam]
pixel_scale_arcsec: 0.262
chip_px: [3600, 3600]
exposure_s: 70
exposures: 3
read_noise_e: 7
gain_e_per_adu: 4
full_well_e: 130000
noise_correlation_px: 0.3
psf: {kind: moffat, fwhm_arcsec: 1.2, beta: 3, spikes: 4}
bands:
  - {name: g, wavelength_angstrom: 4800, zero_point_mag: 26.6, sky_e_per_s: 3.0}
  - {name: r, wavelength_angstrom: 6400, zero_point_mag: 26.8, sky_e_per_s: 22}
  - {name: z, wavelength_angstrom: 9200, zero_point_mag: 26.5, sky_e_per_s: 75}
