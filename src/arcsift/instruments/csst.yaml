# The CSST survey camera, one exposure. Gain, bias, full well, aberrations and the NUV, u and y sky are estimates.
name: CSST
header_names: [CSST]
pixel_scale_arcsec: 0.074
chip_px: [9216, 9232]
exposure_s: 150
read_noise_e: 5
dark_e_per_s: 0.02
gain_e_per_adu: 1.5
bias_adu: 500
full_well_e: 90000
psf: {kind: optical, diameter_m: 2.0, aberration_nm: 45, fwhm_arcsec: 0.11, spikes: 4}
bands:
  - {name: NUV, wavelength_angstrom: 2882, zero_point_mag: 24.74, sky_e_per_s: 0.003}
  - {name: u, wavelength_angstrom: 3599, zero_point_mag: 25.19, sky_e_per_s: 0.018}
  - {name: g, wavelength_angstrom: 4804, zero_point_mag: 26.26, sky_e_per_s: 0.156}
  - {name: r, wavelength_angstrom: 6190, zero_point_mag: 26.03, sky_e_per_s: 0.200}
  - {name: i, wavelength_angstrom: 7647, zero_point_mag: 25.86, sky_e_per_s: 0.212}
  - {name: z, wavelength_angstrom: 9033, zero_point_mag: 25.20, sky_e_per_s: 0.123}
  - {name: y, wavelength_angstrom: 9633, zero_point_mag: 23.85, sky_e_per_s: 0.036}
