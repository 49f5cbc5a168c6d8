# One wide-field chip of HST WFPC2, three orbits. Zero point, sky and detector values are round estimates.
name: HST WFPC2
header_names: [WFPC2]
pixel_scale_arcsec: 0.1
chip_px: [800, 800]
exposure_s: 1250
exposures: 6
read_noise_e: 5
dark_e_per_s: 0.005
gain_e_per_adu: 7
full_well_e: 28000
psf: {kind: optical, diameter_m: 2.4, obscuration: 0.33, aberration_nm: 40, fwhm_arcsec: 0.1, spikes: 4}
bands:
  - {name: F702W, wavelength_angstrom: 6920, zero_point_mag: 24.8, sky_e_per_s: 0.08}
