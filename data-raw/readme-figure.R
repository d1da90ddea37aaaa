# The README's figure, from the study of its first lines.
library(fstbayes)
x <- read_alleles("inst/extdata/trout.vcf.gz", "inst/extdata/trout-samples.csv")
x <- filter_data(x, individual_missing = 0.5, locus_missing = 0.2, mac = 3, one_per_clone = TRUE,
                 problems = c("high heterozygosity", "heterozygote excess"))
fit <- fit_fst(x, ~ basin / population, seed = 1)
loci <- locus_fst(fit)
flows <- fit_migration(subset(x, loci = !locus %in% summary(loci)$locus), seed = 1)
panels <- list(
  "F-statistics with intervals" = plot(fit, "interval"), "The three selected loci" = plot(loci),
  "The barrier to migration" = plot(flows) + ggplot2::coord_cartesian(clip = "off")
)

grDevices::png("man/figures/study.png", width = 10, height = 2.8, units = "in", res = 90)
for (at in 1:3) {
  panel <- panels[[at]] + ggplot2::labs(title = names(panels)[at], caption = NULL) +
    ggplot2::theme(legend.position = "none")
  print(panel, vp = grid::viewport(x = (at - 0.5) / 3, width = 1 / 3))
}
grDevices::dev.off()
