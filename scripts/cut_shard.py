from seann.pipeline.steps import job, samples

job.run(samples.cut, snakemake.input, snakemake.output, snakemake.params.spec, snakemake.log[0])
