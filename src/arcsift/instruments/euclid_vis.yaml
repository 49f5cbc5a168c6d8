# Euclid VIS, a stack of the wide survey. The sky is 22.3 mag/arcsec². Detector values are estimates.
name: Euclid VIS
header_names: [VIS]
pixel_scale_arcsec: 0.1
chip_px: [4096, 4132]
exposure_s: 566
exposures: 4
read_noise_e: 4
gain_e_per_adu: 3.5
full_well_e: 190000
noise_correlation_px: 0.45
psf: {kind: optical, diameter_m: 1.2, obscuration: 0.33, aberration_nm: 30, fwhm_arcsec: 0.1, spikes: 6}
bands:
  - {name: VIS, wavelength_angstrom: 7150, zero_point_mag: 25.8, sky_e_per_s: 0.25}
