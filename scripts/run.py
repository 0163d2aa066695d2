from seann.pipeline import running

running.run(snakemake.params.order, snakemake.threads)
