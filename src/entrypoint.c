// R finds the package's routines through this symbol, which also keeps the linker from
// discarding the Rust library.

void R_init_fstbayes_extendr(void *dll);
void register_extendr_panic_hook(void);
void fstbayes_register_vectors(void *dll);

void R_init_fstbayes(void *dll) {
  register_extendr_panic_hook();
  R_init_fstbayes_extendr(dll);
  fstbayes_register_vectors(dll);
}
