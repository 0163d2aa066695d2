from seann.pipeline.steps import job, maps

job.run(maps.explain, snakemake.input, snakemake.output, snakemake.params.spec, snakemake.log[0])
