/* Sends linarith's calls of `mkAppM` to the worker's Products.lean. Under any other program, such
   as the REPL, they go to Lean's own. Only addresses are taken, so the types do not matter. */

void l_Lean_Meta_mkAppM(void);
void leansieve_quick_app_m(void) __attribute__((weak));

void (*leansieve_app_m)(void);

__attribute__((constructor)) static void choose(void) {
    leansieve_app_m = leansieve_quick_app_m ? leansieve_quick_app_m : l_Lean_Meta_mkAppM;
}
