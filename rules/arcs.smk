rule paper_arcs:
    """Single cluster arcs, pure and noisy, and non-arcs, measured with Mediatrix."""
    output:
        sample=OUT / "examples/arcs/paper.npz",
    log:
        LOGS / "paper_arcs.log",
    conda:
        "../envs/arcsift.yaml"
    threads: 1
    resources:
        mem_mb=growing(1500),
        runtime=growing(30),
    params:
        settings=used("seed", arcs={"single_arcs", "non_arcs", "non_arc_images"}),
    script:
        "../workflow_scripts/paper_arcs.py"


rule crowded_arcs:
    """Labelled ridges from crowded scenes, and from any labelled real images."""
    input:
        given(SETTINGS.labelled, SETTINGS.mock.source_stamps),
    output:
        sample=OUT / "examples/arcs/crowded.npz",
    log:
        LOGS / "crowded_arcs.log",
    conda:
        "../envs/arcsift.yaml"
    threads: 1
    resources:
        mem_mb=growing(2000),
        runtime=growing(20 + SETTINGS.arcs.scenes // 30),
    params:
        settings=used("seed", "labelled", mock={"source_stamps"}, arcs={"scenes"}),
    script:
        "../workflow_scripts/crowded_arcs.py"


rule traced_arcs:
    """Labelled ridges from any real clusters whose arcs have been traced."""
    input:
        given(SETTINGS.arcs.traced_arcs),
    output:
        sample=OUT / "examples/arcs/traced.npz",
    log:
        LOGS / "traced_arcs.log",
    conda:
        "../envs/arcsift.yaml"
    threads: 1
    resources:
        mem_mb=growing(4000),
        runtime=growing(30),
    params:
        settings=used("seed", arcs={"traced_arcs"}, search={"pixel_scale", "instrument", "bands"}),
    script:
        "../workflow_scripts/traced_arcs.py"


rule study_arcs:
    """The Mediatrix paper's study of hidden neurons, input sets and threshold."""
    input:
        sample=rules.paper_arcs.output.sample,
    output:
        figures=report(
            directory(OUT / "evaluation/arc_study"),
            patterns=["{name}.png"],
            caption="captions/plot.rst",
            category="Arc finder",
        ),
    log:
        LOGS / "study_arcs.log",
    conda:
        "../envs/arcsift.yaml"
    threads: 1
    resources:
        mem_mb=growing(1500),
        runtime=growing(30),
    params:
        captions=CAPTIONS,
        settings=used("seed", arcs={"splits", "hidden_neurons", "engine"}),
    script:
        "../workflow_scripts/study_arcs.py"


rule train_arcs:
    """Train the networks of both methods."""
    input:
        paper=rules.paper_arcs.output.sample,
        crowded=rules.crowded_arcs.output.sample,
        traced=rules.traced_arcs.output.sample,
    output:
        model=directory(OUT / "model/arcs"),
    log:
        LOGS / "train_arcs.log",
    conda:
        "../envs/arcsift.yaml"
    threads: 1
    resources:
        mem_mb=growing(2500),
        runtime=growing(30),
    params:
        settings=used("seed", arcs=ARC_SETTINGS),
    script:
        "../workflow_scripts/train_arcs.py"


rule evaluate_arcs:
    """Both methods on new single arcs and crowded clusters."""
    input:
        model=rules.train_arcs.output.model,
    output:
        figures=report(
            directory(OUT / "evaluation/arcs"),
            patterns=["{name}.png"],
            caption="captions/plot.rst",
            category="Arc finder",
        ),
    log:
        LOGS / "evaluate_arcs.log",
    conda:
        "../envs/arcsift.yaml"
    threads: 1
    resources:
        mem_mb=growing(1500),
        runtime=growing(30),
    params:
        captions=CAPTIONS,
        settings=used("seed", arcs=ARC_SETTINGS),
    script:
        "../workflow_scripts/evaluate_arcs.py"
