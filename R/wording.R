# Numbers, nouns and lists of names, as every message and printed result writes them.

format_count <- function(x) {
  format(x, big.mark = ",", decimal.mark = ".", scientific = FALSE, trim = TRUE)
}

with_noun <- function(number, noun) {
  plural <- switch(noun, locus = "loci", stratum = "strata", paste0(noun, "s"))
  paste(format_count(number), if (number == 1) noun else plural)
}

format_span <- function(values) {
  paste(format_count(unique(range(values))), collapse = " to ")
}

some_names <- function(names, most = 5) {
  more <- if (length(names) > most) paste(" and", format_count(length(names) - most), "more")
  paste0(toString(utils::head(names, most)), more)
}

join_words <- function(words) {
  last <- length(words)
  if (last < 2) words else paste(toString(words[-last]), "and", words[last])
}

list_names <- function(names, most = 20) {
  names <- unique(names)
  shown <- paste(encodeString(utils::head(names, most), quote = "\""), collapse = ", ")
  more <- length(names) - most
  if (more > 0) paste(shown, "and", format_count(more), "more") else shown
}

write_wrapped <- function(paragraphs) {
  writeLines(strwrap(paragraphs, min(getOption("width"), 90), exdent = 2))
}
