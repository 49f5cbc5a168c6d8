# Invented: a half-metre telescope on a balloon, with three blue bands and a lopsided PSF that varies over the chip.
name: C
pixel_scale_arcsec: 0.141
chip_px: [3000, 3000]
exposure_s: 300
exposures: 12
read_noise_e: 2
gain_e_per_adu: 0.4
full_well_e: 50000
noise_correlation_px: 0.8
psf: {kind: optical, diameter_m: 0.5, obscuration: 0.38, aberration_nm: 90, fwhm_arcsec: 0.25, spikes: 4}
bands:
  - {name: u, wavelength_angstrom: 3900, zero_point_mag: 22.4, sky_e_per_s: 0.01}
  - {name: b, wavelength_angstrom: 4700, zero_point_mag: 23.4, sky_e_per_s: 0.04}
  - {name: g, wavelength_angstrom: 5900, zero_point_mag: 22.9, sky_e_per_s: 0.05}
