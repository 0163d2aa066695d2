from seann.pipeline.steps import job, report

job.run(report.write, snakemake.input, snakemake.output, snakemake.params.spec, snakemake.log[0])
