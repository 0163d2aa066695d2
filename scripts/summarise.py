from seann.pipeline.steps import job, summary

job.run(summary.summarise, snakemake.input, snakemake.output, snakemake.params.spec, snakemake.log[0])
