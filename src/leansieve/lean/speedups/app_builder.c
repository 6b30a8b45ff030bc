/* Sends linarith's calls of `mkAppM` to the worker's Products.lean. Under any other program, such
   as the REPL, they go to Lean's own. Only addresses are taken, so the types do not matter. */

void l_Lean_Meta_mkAppM(void), l_Lean_Meta_mkAppM___boxed(void);
__attribute__((weak)) void leansieve_quick_app_m(void), leansieve_quick_boxed_app_m(void);

/* A closure calls the boxed form. */
void (*leansieve_app_m)(void), (*leansieve_boxed_app_m)(void);

__attribute__((constructor)) static void choose(void) {
    int is_worker = leansieve_quick_app_m != 0;
    leansieve_app_m = is_worker ? leansieve_quick_app_m : l_Lean_Meta_mkAppM;
    leansieve_boxed_app_m = is_worker ? leansieve_quick_boxed_app_m : l_Lean_Meta_mkAppM___boxed;
}
