rule summary:
    """One page with every score and plot."""
    input:
        **SECTIONS,
    output:
        page=OUT / "report.html",
    log:
        LOGS / "summary.log",
    localrule: True
    conda:
        "../envs/arcsift.yaml"
    threads: 1
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        settings=used("seed"),
        title="Results on mocks",
    script:
        "../workflow_scripts/summary.py"
