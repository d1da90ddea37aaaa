# What is known of the linkage among loci. The core turns it into independent blocks.

# Each locus's `chromosome`, "" where unknown, and `position`, NA where unknown (PLINK writes 0).
# Names such as "chr1:798993" give them too.
locus_places <- function(counts) {
  loci <- counts$loci
  places <- list(chromosome = loci[["chromosome"]], position = loci[["position"]])
  if (max(places$position, 0, na.rm = TRUE) == 0) {
    places <- from_rust(rs_places_in_names(loci$locus)) %||% places
  }
  chromosome <- places$chromosome %||% character(nrow(loci))
  position <- places$position %||% rep(NA_real_, nrow(loci))
  # A genome's columns are copied only if they must change.
  if (anyNA(chromosome)) chromosome[is.na(chromosome)] <- ""
  if (min(position, 1, na.rm = TRUE) <= 0) position[position <= 0] <- NA
  list(chromosome = chromosome, position = position)
}

# The `linkage` field of a job's settings, which `linkage_from_r()` reads: the user's `blocks`, or
# else each locus's place. The loci of a tag share one place, and those of a contig without
# positions are taken in their order.
linkage_of <- function(counts, blocks = NULL, call = caller_env()) {
  if (!is.null(blocks)) {
    return(list(blocks = stated_blocks(counts, blocks, call)))
  }
  places <- locus_places(counts)
  numbered <- number_values(places$chromosome)
  names <- places$chromosome[numbered$first]
  chromosome <- numbered$code
  position <- places$position
  if (anyNA(position) && all(is.na(position))) {
    position <- as.double(data.table::rowid(chromosome))
    position[(names %in% c("", "0"))[chromosome]] <- NA
  }
  if (!is.null(tag <- counts$loci[["tag"]])) {
    tagged <- which(!is.na(tag))
    first <- tagged[match(tag[tagged], tag[tagged])]
    unplaced <- is.na(position[first])
    chromosome[tagged] <- ifelse(unplaced, length(names) + first, chromosome[first])
    position[tagged] <- ifelse(unplaced, 1, position[first])
    chromosome <- match(chromosome, unique(chromosome))
  }
  list(chromosome = chromosome, position = position)
}

stated_blocks <- function(counts, blocks, call) {
  if (!is.atomic(blocks) || is.null(names(blocks)) || anyDuplicated(names(blocks))) {
    abort_argument(blocks, "a vector that names each locus once", "blocks", call)
  }
  labels <- as_labels(blocks)[match(counts$loci$locus, names(blocks))]
  if (anyNA(labels)) {
    abort_fstbayes("{.arg blocks} has no block for {.val {counts$loci$locus[is.na(labels)]}}.",
                   call = call)
  }
  natural_rank(labels)
}
