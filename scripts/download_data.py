from seann.pipeline.steps import data, job

job.run(data.download, snakemake.input, snakemake.output, snakemake.params.spec, snakemake.log[0])
