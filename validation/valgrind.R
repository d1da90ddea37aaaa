# The help pages' examples under valgrind. To keep that to minutes, `hgdp` has 20 of its loci and
# only the report draws. Examples that need other loci or another package are left out.
source("bench/tools.R")

pages <- tools::Rd_db("fstbayes")
left_out <- c("allele_files.Rd", "allele_counts_objects.Rd")
folder <- tempfile()
dir.create(folder)
for (page in setdiff(names(pages), left_out)) {
  tools::Rd2ex(pages[[page]], file.path(folder, sub("Rd$", "R", page)))
}
examples <- list.files(folder, full.names = TRUE)
script <- tempfile()
writeLines(con = script, c(
  "library(fstbayes)",
  "options(fstbayes.threads = 2, cli.progress_show_after = Inf)",
  "hgdp <- hgdp[hgdp$locus %in% hgdp_loci$locus[1:20], ]",
  "plot <- function(x, ...) invisible(force(x))",
  sprintf("source(%s, print.eval = TRUE)", vapply(examples, deparse, ""))
))
debugger <- shQuote(paste(
  "valgrind --leak-check=full --errors-for-leak-kinds=definite --fair-sched=yes",
  "--suppressions=validation/valgrind.supp"
))
log <- system2("R", c("-d", debugger, "--vanilla -s -f", script), stdout = TRUE, stderr = TRUE)
writeLines(grep("^==[0-9]+==", log, value = TRUE), ".build/valgrind.log")
summary <- grep("ERROR SUMMARY", log, value = TRUE)
errors <- as.numeric(sub(".*SUMMARY: ([0-9]+) errors.*", "\\1", summary[length(summary)]))
verdict("Exit status of R", max(attr(log, "status"), 0), at_most = 0)
verdict(sprintf("Memory errors and definite leaks in the examples of %d pages", length(examples)),
        errors, at_most = 0)
