from seann.pipeline.steps import dsfs, job

job.run(dsfs.attribute, snakemake.input, snakemake.output, snakemake.params.spec, snakemake.log[0])
