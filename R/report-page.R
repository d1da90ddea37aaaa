# A report as one HTML page. All text goes through htmltools, which escapes it.
#
# An item has its `content`, and if it is numbered, a `kind` and a `caption`.

most_saved_rows <- 1e5

# Escaped text in which F_ST and its kin have their subscripts.
with_subscripts <- function(text) {
  escaped <- htmltools::htmlEscape(paste(text, collapse = " "))
  htmltools::HTML(gsub("\\b([FGH])_(ST|CT|SC|IS|O|E)\\b", "\\1<sub>\\2</sub>", escaped))
}

text_item <- function(sentences, class = NULL) {
  if (length(sentences)) {
    list(content = htmltools::tags$p(with_subscripts(sentences), class = class))
  }
}

list_item <- function(entries) {
  list(content = htmltools::tags$ul(lapply(entries, htmltools::tags$li)))
}

printed_item <- function(result) {
  text <- paste(cli::ansi_strip(utils::capture.output(print(result))), collapse = "\n")
  list(content = htmltools::tags$pre(text, .noWS = "inside"))
}

# `write(file)` makes a file with the given extension, whose bytes go into the page.
as_data_uri <- function(extension, write) {
  file <- tempfile(fileext = extension)
  on.exit(unlink(file))
  write(file)
  knitr::image_uri(file)
}

# The `height` is in inches, beside a width of 8.
figure_item <- function(plot, caption, height = 4) {
  draw <- function(file) {
    ggplot2::ggsave(file, plot, width = 8, height = height, dpi = 150, bg = "white")
  }
  image <- htmltools::tags$img(src = as_data_uri(".png", draw), alt = caption)
  list(kind = "Figure", caption = with_subscripts(caption), content = image)
}

# The page has the `most` first rows. It has those of the `headings`, which are named by column,
# that have any value. The CSV file has every column under its own name.
table_item <- function(table, name, caption, headings, most = 60) {
  tags <- htmltools::tags
  head <- utils::head(table[intersect(names(headings), names(table))], most)
  head <- Filter(function(column) !all(is.na(column)), head)
  align <- ifelse(vapply(head, is.numeric, NA), "number", "text")
  # An estimate and its limits have the same decimals.
  is_estimate <- names(head) %in% c(estimate_columns, "lower", "upper") & align == "number"
  like <- replace(seq_along(head), is_estimate, which.max(is_estimate))
  cells <- Map(format_column, head, names(head), head[like])
  row <- function(texts, cell) tags$tr(unname(Map(cell, texts, class = align)))
  rows <- lapply(seq_len(nrow(head)), function(at) row(lapply(cells, `[`, at), tags$td))
  caption <- c(
    caption,
    if (nrow(table) > most) {
      sprintf("These are the first %d of %s.", most, with_noun(nrow(table), "row"))
    },
    if (nrow(table) > most_saved_rows) {
      sprintf("The CSV file has the first %s.", format_count(most_saved_rows))
    }
  )
  csv <- as_data_uri(".csv", function(file) save_table(utils::head(table, most_saved_rows), file))
  link <- tags$a("CSV", href = csv, download = paste0(name, ".csv"))
  titles <- row(lapply(headings[names(head)], with_subscripts), tags$th)
  list(
    kind = "Table", content = tags$div(tags$table(tags$thead(titles), tags$tbody(rows))),
    caption = list(with_subscripts(caption), link)
  )
}

save_table <- function(table, file) {
  as_cells <- function(column) {
    if (is.numeric(column) || is.logical(column)) column else as_cell_text(column)
  }
  cells <- rlang::set_names(lapply(table, as_cells), as_cell_text(names(table)))
  data.table::fwrite(cells, file, quote = TRUE, bom = TRUE, dec = ".", sep = ",")
}

# A spreadsheet would run text that begins as a formula does.
as_cell_text <- function(text) {
  sub("^([-=+@\t\r])", "'\\1", enc2utf8(as.character(text)))
}

# Numbers share the decimals that give three digits to the largest of those that they are `like`.
format_column <- function(column, name, like = column) {
  if (!is.numeric(column)) {
    return(replace(as.character(column), is.na(column), ""))
  }
  texts <- if (name %in% c("p_value", "q_value")) {
    ifelse(column < 1e-4, "<0.0001", sprintf("%.4f", column))
  } else if (name %in% c("probability", "barrier", "coassignment", "rhat")) {
    sprintf("%.3f", column)
  } else {
    largest <- max(abs(like[is.finite(like)]), 1e-6)
    whole <- all(column == round(column), na.rm = TRUE)
    decimals <- if (whole) 0 else max(2 - floor(log10(largest)), 1)
    formatC(round(column, decimals) + 0, decimals, format = "f", big.mark = ",")
  }
  replace(texts, is.na(column), "")
}

report_style <- "
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 56rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: break-word; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ddd; break-after: avoid; }
nav a { margin-right: 1rem; white-space: nowrap; }
pre { background: #f6f6f6; padding: 0.8rem; font-size: 0.8rem; overflow-x: auto; }
sub { line-height: 0; }
figure { margin: 1.5rem 0; break-inside: avoid; }
figure div { overflow-x: auto; }
figcaption { font-size: 0.9rem; margin: 0.4rem 0; }
img { width: 100%; }
table { border-collapse: collapse; font-size: 0.85rem; font-variant-numeric: tabular-nums; }
thead, tbody { border-bottom: 1px solid #888; }
th, td { padding: 0.1rem 0.6rem; text-align: left; }
th { vertical-align: bottom; }
.number { text-align: right; }
.warning { border-left: 4px solid #d55e00; padding-left: 0.6rem; }
"

# Each of the `parts` has a `title`, and its `warnings` and `items` or a `reason` for having none.
write_page <- function(file, title, parts) {
  tags <- htmltools::tags
  numbers <- c(Figure = 0, Table = 0)
  numbered <- function(item) {
    if (is.null(item$kind)) {
      return(item$content)
    }
    numbers[item$kind] <<- numbers[item$kind] + 1
    number <- tags$b(sprintf("%s %d.", item$kind, numbers[item$kind]))
    both <- list(item$content, tags$figcaption(number, item$caption))
    tags$figure(if (item$kind == "Table") rev(both) else both)
  }
  section <- function(part, id) {
    tags$section(
      id = id, tags$h2(part$title), lapply(sprintf("Left out. %s", part$reason), tags$p),
      lapply(part$warnings, tags$p, class = "warning"), lapply(part$items, numbered)
    )
  }
  link <- function(part, id) tags$a(part$title, href = paste0("#", id))
  each_part <- function(make) unname(Map(make, parts, names(parts)))
  body <- tags$body(tags$h1(title), tags$nav(each_part(link)), each_part(section))
  head <- htmltools::tagList(
    tags$meta(charset = "utf-8"), tags$meta(name = "viewport", content = "width=device-width"),
    tags$title(title), tags$style(htmltools::HTML(report_style))
  )
  lines <- c("<!DOCTYPE html>", '<html lang="en">', "<head>", as.character(head), "</head>",
             as.character(body), "</html>")
  writeLines(enc2utf8(lines), file, useBytes = TRUE)
}
