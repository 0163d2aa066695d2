from seann.pipeline.steps import dsfs, job

job.run(dsfs.threshold, snakemake.input, snakemake.output, snakemake.params.spec, snakemake.log[0])
