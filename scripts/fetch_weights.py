from seann.pipeline.steps import job, weights

job.run(weights.fetch, snakemake.input, snakemake.output, snakemake.params.spec, snakemake.log[0])
