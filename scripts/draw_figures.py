from seann.pipeline.steps import figures, job

job.run(figures.draw, snakemake.input, snakemake.output, snakemake.params.spec, snakemake.log[0])
