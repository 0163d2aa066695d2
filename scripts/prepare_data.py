from seann.pipeline.steps import data, job

job.run(data.prepare, snakemake.input, snakemake.output, snakemake.params.spec, snakemake.log[0])
