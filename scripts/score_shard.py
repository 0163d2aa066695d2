from seann.pipeline.steps import job, scores

job.run(scores.score, snakemake.input, snakemake.output, snakemake.params.spec, snakemake.log[0])
