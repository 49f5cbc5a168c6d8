# A deep Hyper Suprime-Cam stack, with the i-band seeing of the images that restore_real.py reads.
name: HSC
pixel_scale_arcsec: 0.168
chip_px: [4000, 4000]
exposure_s: 240
exposures: 20
read_noise_e: 4.5
gain_e_per_adu: 3
full_well_e: 150000
noise_correlation_px: 0.3
psf: {kind: moffat, fwhm_arcsec: 0.58, beta: 3, spikes: 4}
bands:
  - {name: g, wavelength_angstrom: 4750, zero_point_mag: 29.0, sky_e_per_s: 15}
  - {name: r, wavelength_angstrom: 6200, zero_point_mag: 29.1, sky_e_per_s: 45}
  - {name: i, wavelength_angstrom: 7700, zero_point_mag: 28.6, sky_e_per_s: 65}
  - {name: z, wavelength_angstrom: 8900, zero_point_mag: 27.7, sky_e_per_s: 70}
  - {name: y, wavelength_angstrom: 9800, zero_point_mag: 27.4, sky_e_per_s: 135}
