channels: [conda-forge]
