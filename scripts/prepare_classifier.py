from seann.pipeline.steps import classifier, job

job.run(classifier.prepare, snakemake.input, snakemake.output, snakemake.params.spec, snakemake.log[0])
