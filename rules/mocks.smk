rule mock_tiles:
    """One shard of stored mock tiles, with their truth."""
    input:
        given(SETTINGS.mock.catalogue, SETTINGS.mock.source_stamps),
    output:
        tiles=directory(OUT / "mocks/{split}/{shard}"),
        truth=OUT / "mocks/{split}/{shard}/truth.ecsv",
    log:
        LOGS / "mock_tiles/{split}/{shard}.log",
    conda:
        "../envs/arcsift.yaml"
    threads: 1
    resources:
        mem_mb=growing(MOCK_MEMORY_MB),
        runtime=growing(20),
    params:
        settings=used("seed", "mock"),
        numbers=tile_numbers,
    script:
        "../workflow_scripts/mock_tiles.py"
