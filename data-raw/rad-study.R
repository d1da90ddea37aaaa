# Writes the simulated RAD study of the first vignette to inst/extdata, as Stacks would: trout from
# eight streams in two basins, with the faults that such files have. Run from the project's root.
set.seed(1)

streams <- data.frame(
  basin = rep(c("West", "East"), each = 4),
  population = c("Alder", "Birch", "Cedar", "Damson", "Elm", "Fir", "Gorse", "Hazel"),
  longitude = c(-4.52, -4.33, -4.21, -3.98, -3.71, -3.55, -3.31, -3.12),
  latitude = c(57.02, 57.07, 57.04, 57.09, 57.12, 57.18, 57.15, 57.21)
)
stream <- rep(1:8, each = 10)
fish <- sprintf("%s_%02d", tolower(streams$population)[stream], 1:10)

# Each stream exchanges migrants with its neighbours, and a weir parts the two basins.
migration <- fstbayes::stepping_stone(8, m = 0.04)
migration[4:5, 4:5] <- rbind(c(0.976, 0.004), c(0.004, 0.976))
model <- fstbayes::migration_model(migration, size = 400, mutation = 2e-5)
tags <- 500
sampled <- simulate(model, nsim = tags, sample_size = 400, variable = TRUE, seed = 1)
frequencies <- sampled$counts[, c(TRUE, FALSE)] / 800

# Three tags are under selection, in streams of both basins.
selected <- c(40, 220, 410)
frequencies[, selected] <- c(0.95, 0.05, 0.9, 0.05, 0.1, 0.95, 0.05, 0.9)

# A third of the tags have a second SNP, which arose on the haplotypes that have the first.
second <- sort(sample(setdiff(seq_len(tags), selected), tags / 3))
haplotypes <- function() {
  first <- matrix(stats::rbinom(length(fish) * tags, 1, frequencies[stream, ]), length(fish))
  cbind(first, first[, second] * stats::rbinom(length(fish) * length(second), 1, 0.8))
}
genotypes <- haplotypes() + haplotypes()
tag <- c(seq_len(tags), second)
column <- c(sample(6:45, tags, TRUE), sample(46:90, length(second), TRUE))
rownames(genotypes) <- fish

# The faults: merged paralogs, a fish that was sequenced twice, a contaminated one, and then poor
# libraries and poor tags.
paralogs <- tag %in% sample(setdiff(seq_len(tags), selected), 8)
genotypes[, paralogs] <- stats::rbinom(length(fish) * sum(paralogs), 1, 0.95)
genotypes["fir_10", ] <- genotypes["fir_03", ]
mixed <- genotypes["birch_07", ] != genotypes["hazel_02", ]
genotypes["birch_07", mixed] <- 1
typed <- outer(
  ifelse(fish %in% c("cedar_04", "elm_09", "gorse_01"), 0.3, 0.98),
  replace(rep(0.98, tags), sample(setdiff(seq_len(tags), selected), 30), 0.4)
)
genotypes[(stats::runif(length(typed)) > typed)[, tag]] <- NA

calls <- matrix(c("0/0", "0/1", "1/1")[genotypes + 1], length(fish))
calls[is.na(calls)] <- "./."
bases <- replicate(length(tag), sample(c("A", "C", "G", "T"), 2))
records <- paste(tag, column, paste(tag, column - 1, sep = ":"), bases[1, ], bases[2, ], ".",
                 "PASS", ".", "GT", apply(calls, 2, paste, collapse = "\t"), sep = "\t")
fields <- c("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT")
file <- gzfile("inst/extdata/trout.vcf.gz", compression = 9)
writeLines(c(
  "##fileformat=VCFv4.2", "##source=simulated",
  '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
  paste(c(fields, fish), collapse = "\t"), records[order(tag, column)]
), file)
close(file)
utils::write.csv(data.frame(sample = fish, streams[stream, ]), "inst/extdata/trout-samples.csv",
                 quote = FALSE, row.names = FALSE)
