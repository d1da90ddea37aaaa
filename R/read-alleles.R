#' Read genetic data from a file
#'
#' Reads a file in one of the usual formats of population genetics into allele counts. It keeps the
#' individuals' genotypes, and the chromosome and position of each locus, where the file has them.
#' The format is recognised from the content, and printing the result shows how the file was read.
#' Where two readings fit, the error names the argument that settles it. A truncated, corrupt or
#' inconsistent file gives an error with the line number, and no result.
#'
#' @section Formats:
#' Any text file may be compressed with gzip, and may have Unix, Windows or old Mac line ends.
#'
#' | `format` | Populations come from | Its own arguments |
#' |---|---|---|
#' | `"vcf"`, `"bcf"` | `populations` | `pass_only`, `min_depth`, `min_quality`, `pool_size` |
#' | `"plink"` (bed, bim, fam) | the family ID | |
#' | `"ped"` (ped, map) | the family ID | `missing` |
#' | `"frq.strat"` | the cluster | |
#' | `"012"` (vcftools) | `populations` | |
#' | `"dosages"` | the second column | `missing`, and those marked STRUCTURE but `one_row` |
#' | `"dart"` (text, xlsx) | `populations` | |
#' | `"stacks"` (haplotypes) | `populations` | |
#' | `"fasta"` (aligned) | `populations` | |
#' | `"genepop"` | the name after `Pop`, or of the last individual | `dominant` |
#' | `"structure"` | the second column | those marked STRUCTURE; `missing`, `dominant` |
#' | `"fstat"` | the first column | `dominant` |
#' | `"genalex"` (text, xlsx) | the second column | `missing`, `dominant` |
#' | `"arlequin"` | `SampleName` | `dominant` |
#' | `"baps"` | the last column | `dominant` |
#' | `"bayescan"` | their numbers | `pool_size` |
#' | `"baypass"`, `"poolfstat"` | a `.pop` file, or their numbers | `pool_size` |
#' | `"treemix"` | the header | `pool_size` |
#' | `"sync"` | a header, or their numbers | `pool_size`, `min_depth` |
#' | `"table"` (text, xlsx) | its columns | those of [allele_counts()] |
#'
#' PLINK 2's pgen, tped and traw files, EIGENSTRAT, HapMap, ANGSD's output, NEXUS and PHYLIP are not
#' read. The error names the format and the way to convert it.
#'
#' * **VCF and BCF.** Calls may have any ploidy, and a half-call counts one copy. A call with no
#'   reads is missing, since GATK may write it as `0/0`. Its reads are `DP`, or else the sum of
#'   `AD`; without either, zeros in `PL`, in `GL`, or in Platypus's `NR` and `NV` show that it has
#'   none. A locus is named by its ID, or else `CHROM:POS`; a name that recurs gets a suffix, as in
#'   `rs12_1`. `*` is an allele, and `<NON_REF>` and `<*>` are not. The reads of pools are those of
#'   `AD`, of VarScan's `RD` and `AD`, or of freebayes' `RO` and `AO`.
#' * **PLINK.** Give any of the files, or their common stem. Variants with a negative position are
#'   set aside, as PLINK does.
#' * **Dosages.** A matrix without a header: a name, a population, and a column for each SNP.
#' * **DArT.** Reports of SNPs, in one row or two, and of SilicoDArT, which is dominant. The
#'   metadata file serves as the map.
#' * **Stacks.** Each row of `populations.haplotypes.tsv` is a locus, and its haplotypes are the
#'   alleles. A call with an `N`, or with more than two haplotypes, is missing.
#' * **FASTA.** Each sequence is a haploid individual, and each site a locus. Gaps and ambiguous
#'   bases are missing. Give one file for each gene.
#' * **Genepop.** If the populations' names are not all different, they are numbered.
#' * **FSTAT.** A locus whose genotypes all have the digits of one allele is haploid. A half-missing
#'   genotype, which FSTAT itself drops, counts one copy.
#' * **GenAlEx.** The regions of the first two rows become the level `region`. One column of 0 and
#'   1 for each locus is dominant, with -1 missing. Otherwise 0 is missing.
#' * **Arlequin.** Each site of a DNA or RFLP haplotype is a locus, and an ambiguous base is
#'   missing. The groups of the first `[[Structure]]` become the level `region`.
#' * **BayPass and poolfstat.** Beside `x.txt` or `x.genobaypass`, a file `x.pop` may list the
#'   populations, and `x.snp` or `x.snpdet` the SNPs: a name, or a chromosome and a position, on
#'   each line. If `x.poolsize` gives the gene copies in each pool, the counts are reads.
#' * **sync.** Reads of `N` and of deletions are left out.
#' * **TreeMix.** Only its counts of SNPs are read, not its summaries of microsatellites.
#' * **BAPS.** Rows pair up as diploids if every group has an even number of them.
#'
#' @section Sex chromosomes:
#' `sex_chromosomes = c(X = 30, Y = 31, MT = 33)` makes males haploid on X and everyone on Y and MT.
#' `Z` and `W` do the same for birds and butterflies. The sexes come from a PLINK file, or from the
#' map's column `sex`. A heterozygous call that should be haploid is missing, and the audit counts
#' such calls.
#'
#' By default a VCF's calls have the ploidy with which they were written. In PLINK files, which
#' write everything as diploid, X, Y, Z, W and MT are known by name. A numbered chromosome is an X
#' (or a Z) if males (or females) have under a fifth of the other sex's heterozygosity there.
#' Where there are too few calls to tell, 23, 24 and 26 are the human X, Y and MT if some sex is
#' recorded, no chromosome is above 26, and their calls agree. A message says what was found.
#'
#' @section Linkage:
#' Loci that were sequenced together share a `tag`, and the analyses treat them as one block. Tags
#' come from DArT's clones, from names as Stacks (`12_34`, `12:34:+`), ipyrad and dartR write them,
#' and from the sites of one FASTA or Arlequin haplotype.
#'
#' @section Population maps:
#' A map is joined by name, never by position. It has a column of the names of the data's
#' individuals, or of its populations, and columns of strata. The column `population` (or `pop`, or
#' the only other one) is the innermost level, and any column that groups whole populations is an
#' outer level. Columns such as sex or latitude are not strata. Use `strata` to choose otherwise.
#' They are kept in the result's `individuals`. As in Stacks, `#` before a name leaves it out.
#'
#' Samples that the map lacks are set aside, with a warning that lists them, and so are names that
#' only the map has. Stray names on both sides suggest misspelling, and are an error.
#'
#' @section Limits:
#' A line may have 256 MB, a locus 10,000 alleles and a call 1,000 gene copies. There may be 100,000
#' populations, and a billion alleles times populations or cells of a table.
#' A file that lists its data by individual may have two billion gene copies, and 50,000 allele
#' labels besides the numbers below 10,000.
#'
#' @param file The path of the file. Several paths, such as one for each chromosome, are read as one
#'   data set; they must be of one format and hold the same samples, in any order.
#' @param populations A map of individuals or populations to strata: a data frame, a named vector,
#'   or the path of a table with or without a header.
#' @param format One of the formats below. By default it is recognised.
#' @param strata A formula of the levels to keep, outermost first, such as `~ region/population`.
#'   It names columns of the map, if there is one.
#' @param ... For a table, further arguments of [allele_counts()].
#' @param ploidy The gene copies of an individual, where the file does not show them. The default
#'   is 2.
#' @param missing Further codes of a missing allele, beside those that [allele_counts()] lists. With
#'   `NA` among them they are the only codes.
#' @param dominant `TRUE` if the markers are bands, scored 0 for absent and 1 for present, or else
#'   the two codes, as in `c(absent = 1, present = 2)`. `FALSE` reads GenAlEx's 0 and 1 as alleles.
#' @param pool_size For pooled sequencing, the number of *individuals* in each pool: one number, or
#'   numbers named by pool. The counts are then reads.
#' @param pass_only Whether to set aside the VCF records that failed a filter. By default they are
#'   kept, and a message says how many there are.
#' @param min_depth,min_quality The least `DP` (or sum of `AD`) and the least `GQ` of a call that
#'   counts. A call that lacks the value is kept. The defaults are 1 and 0; `min_depth = 0` keeps
#'   imputed calls that have no reads.
#' @param sex_chromosomes The chromosomes that are `X`, `Y`, `Z`, `W` or `MT`, named so, or `FALSE`
#'   for none.
#' @param one_row STRUCTURE: whether each individual has one row. By default the labels show it.
#' @param id_column,population_column STRUCTURE: whether there is a column of labels, and one of
#'   populations.
#' @param extra_columns STRUCTURE: the number of other columns before the first locus.
#' @param sheet The name or number of a workbook's sheet, if several hold tables.
#' @param keep_unseen Whether to keep alleles and loci that have no copies in any population. By
#'   default they are set aside, and the audit lists them.
#' @param keep_genotypes Whether to keep each individual's genotypes beside the counts. By default
#'   they are kept up to 1 GB, which is four billion calls of SNPs.
#' @param encoding,map_encoding The encoding of the file, such as `"windows-1252"`, if it is not
#'   UTF-8 and has no byte-order mark; and that of the map, if it is another.
#' @inheritParams shared_arguments
#' @return An object of class [allele_counts]. Unless `strata` names it, the innermost level is
#'   `population`.
#' @examples
#' example_file <- function(name) system.file("extdata", name, package = "fstbayes")
#' read_alleles(example_file("snails.gen"))
#' read_alleles(example_file("snails.vcf"), populations = example_file("snails-map.csv"))
#' @export
read_alleles <- function(file, populations = NULL, format = NULL, strata = NULL, ...,
                         ploidy = NULL, missing = NULL, dominant = NULL, pool_size = NULL,
                         pass_only = NULL, min_depth = NULL, min_quality = NULL,
                         sex_chromosomes = NULL, one_row = NULL, id_column = NULL,
                         population_column = NULL, extra_columns = NULL, sheet = NULL,
                         keep_unseen = NULL, keep_genotypes = NULL, encoding = NULL,
                         map_encoding = NULL, threads = NULL) {
  call <- environment()
  dots <- list(...)
  of_tables <- rlang::names2(dots) %in% table_arguments
  rlang::inject(check_no_dots(!!!dots[!of_tables], call = call))
  general <- c("keep_unseen", "encoding", "map_encoding")
  options <- c(mget(c(unique(unlist(format_arguments)), general), call), dots)
  options <- rlang::inject(given_arguments(!!!options, call = call))
  threads <- resolve_threads(threads)
  files <- find_files(file, call)
  data <- c(list(files = as_utf8(files)), file_data(files[1], sheet, call))
  format <- choose_format(format, data, encoding, threads, call)
  check_format_arguments(setdiff(names(options), general), format, files, call)
  check_encodings(options, files, populations, call)
  counts <- read_source(data, format, strata, populations, options, threads, call)
  if (format == "table" && is.null(strata)) {
    counts <- with_innermost_population(counts)
  }
  warn_of_case(c(counts$strata, if (format == "table") counts$loci["locus"]))
  counts
}

check_format_arguments <- function(given, format, files, call) {
  usable <- c(format_arguments[[format]], if (format == "table") table_arguments)
  unused <- setdiff(given, setdiff(usable, if (!is_spreadsheet(files[1])) "sheet"))
  if (length(unused)) {
    abort_fstbayes(c(
      "{.arg {unused}} do{?es/} not apply to {.file {basename(files[1])}}.",
      i = "Its format is {.val {format}}."
    ), call = call)
  }
  is_sheet <- "sheet" %in% usable
  if (is_spreadsheet(files[1]) && !is_sheet) {
    abort_fstbayes("A workbook cannot be of the format {.val {format}}.", call = call)
  }
  if (length(files) > 1 && (format %in% c("table", "genalex") || is_spreadsheet(files[1]))) {
    abort_fstbayes("Tables and workbooks must be read one at a time.", call = call)
  }
}

check_encodings <- function(options, files, map, call) {
  is_text_map <- is_path(map) && !is_spreadsheet(map)
  if (length(options$encoding) && is_spreadsheet(files[1]) && !is_text_map) {
    abort_fstbayes("{.arg encoding} is for text files, not {.file {files[1]}}.", call = call)
  }
  if (length(options$map_encoding) && !is_text_map) {
    abort_fstbayes("{.arg map_encoding} is for a map in a text file.", call = call)
  }
}

# The paths to read. PLINK's sets of files go by their .bed or .ped.
find_files <- function(file, call) {
  if (!is.character(file) || !length(file) || anyNA(file)) {
    abort_argument(file, "the path of a file", "file", call)
  }
  files <- unname(path.expand(file))
  for (ending in c(".bed", ".ped", ".pgen")) {
    is_stem <- !utils::file_test("-f", files) & file.exists(paste0(files, ending))
    files[is_stem] <- paste0(files[is_stem], ending)
  }
  files <- sub("[.]map$", ".ped", sub("[.](bim|fam)$", ".bed", files))
  files <- sub("[.]012[.](indv|pos)$", ".012", files)
  lapply(files, check_file, call)
  repeated <- anyDuplicated(normalizePath(files))
  if (repeated) {
    abort_fstbayes("{.arg file} names {.file {files[repeated]}} twice.", call = call)
  }
  files
}

choose_format <- function(format, data, encoding, threads, call) {
  if (!is.null(format)) {
    format <- if (rlang::is_string(format)) tolower(format) else format
    synonyms <- c(bed = "plink", csv = "table", tsv = "table", geste = "bayescan")
    format <- if (isTRUE(format %in% names(synonyms))) synonyms[[format]] else format
    return(match_choice(format, names(format_arguments), "format", call))
  }
  if (endsWith(data$file, ".bed")) {
    return("plink")
  }
  await_job(rs_recognise(c(data, encoding = encoding, threads = threads)), "Opening", call)
}

with_innermost_population <- function(counts) {
  levels <- names(counts$strata)
  innermost <- length(levels)
  if ("population" %in% tolower(levels[-innermost])) {
    return(counts)
  }
  names(counts$strata)[innermost] <- "population"
  if (length(counts$individuals)) {
    others <- counts$individuals[names(counts$individuals) != levels[innermost]]
    counts <- with_individuals(counts, others, counts$membership)
  }
  counts
}

# "North" and "north" are more often a slip than two places.
warn_of_case <- function(columns) {
  for (labels in lapply(columns, unique)) {
    folded <- folded_labels(labels)
    if (anyDuplicated(folded)) {
      warn_fstbayes(c(
        "Names that differ only in letter case or a full stop are kept apart.",
        x = "These do: {list_names(labels[folded %in% folded[duplicated(folded)]])}.",
        i = "If they are the same, spell them alike."
      ), "letter_case")
    }
  }
}
