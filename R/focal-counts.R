# The reduction of every locus to one focal allele against the rest.

# `focal` is NULL or "most_frequent" (ties go by label), "second", one allele for all loci, or
# alleles named by locus. Every locus comes out with two columns, the focal allele's first.
# A dominant locus keeps its two phenotypes as they are.
focal_counts <- function(counts, focal = NULL, call = caller_env()) {
  counts <- counts_only(counts)
  dominant <- is_dominant(counts)
  chosen <- focal_alleles(counts, focal, call)
  tables <- from_rust(rs_collapse(counts, list(focal_columns = chosen$column)))
  counts$counts <- tables[[1]]
  if (!is.null(counts$genotypes)) {
    counts$genotypes <- list(
      homozygotes = tables[[2]], unpaired = if (length(tables) > 2) tables[[3]],
      heterozygotes = take_rows(counts$genotypes$heterozygotes, integer())
    )
  }
  counts$alleles <- c(rbind(chosen$label, "(rest)"))
  counts$alleles[rep(dominant, each = 2)] <- phenotype_labels
  counts$loci$alleles <- 2L
  counts$keep_unseen <- TRUE
  counts
}

# Each locus's focal `column` (0 if it has no such allele) and `label`.
focal_alleles <- function(counts, focal, call) {
  focal <- focal %||% "most_frequent"
  if (!identical(focal, "most_frequent") && all(is_dominant(counts))) {
    abort_fstbayes("{.arg focal} does not apply to dominant markers.", call = call)
  }
  ranks <- c("most_frequent", "second")
  if (rlang::is_string(focal, ranks) && is.null(names(focal))) {
    focal_by_rank(counts, match(focal, ranks))
  } else {
    focal_by_name(counts, focal, call)
  }
}

focal_by_rank <- function(counts, rank) {
  alleles <- counts$loci$alleles
  ranked <- order(locus_of_alleles(counts), -colSums(counts$counts), method = "radix")
  column <- ranked[ifelse(alleles >= rank, cumsum(alleles) - alleles + rank, NA_integer_)]
  label <- ifelse(is.na(column), "(none)", counts$alleles[column])
  list(column = replace(column, is.na(column), 0L), label = label)
}

focal_by_name <- function(counts, focal, call) {
  loci <- counts$loci$locus
  if (!is.atomic(focal) || (is.null(names(focal)) && length(focal) != 1)) {
    abort_argument(focal, '"most_frequent", "second" or alleles named by locus', "focal", call)
  }
  repeated <- anyDuplicated(names(focal))
  if (repeated) {
    abort_fstbayes("{.arg focal} names locus {.val {names(focal)[repeated]}} twice.", call = call)
  }
  entry <- if (is.null(names(focal))) rep(1L, length(loci)) else match(loci, names(focal))
  label <- as_labels(focal)[entry]
  codominant <- !is_dominant(counts)
  unnamed <- loci[is.na(label) & codominant]
  if (length(unnamed)) {
    abort_fstbayes(c(
      "{.arg focal} must name an allele for every locus.",
      x = "It has none for {.val {unnamed}}."
    ), call = call)
  }
  locus <- locus_of_alleles(counts)
  matches <- which(counts$alleles == label[locus])
  column <- replace(integer(length(loci)), locus[matches], matches)

  # A sample may lack the focal allele. Where it shows two others, a mistake is likelier,
  # unless the data declared the allele with counts of zero.
  absent <- which(column == 0 & codominant & counts$loci$alleles > 1)
  absent <- absent[!allele_names(loci[absent], label[absent]) %in% counts$set_aside$name]
  if (length(absent)) {
    abort_fstbayes(c(
      '{.arg focal} must be "most_frequent", "second" or alleles that the loci have.',
      x = "Locus {.val {loci[absent[1]]}} has no allele {.val {label[absent[1]]}}.",
      i = "Its alleles are {.val {counts$alleles[locus == absent[1]]}}."
    ), call = call)
  }
  list(column = column, label = label)
}
