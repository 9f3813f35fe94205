/* Samples a token through the C ABI. Given the path of examples/plugin's library, it calls that
 * too.
 *
 *   cc -std=c99 main.c $(pkg-config --cflags --libs phi) */
#include <phi/c_api.h>
#include <stdio.h>
#include <stdlib.h>

static void Check(phi_status status) {
  if (status == PHI_OK) return;
  fprintf(stderr, "%s\n", phi_last_error());
  exit(1);
}

static phi_tensor Matrix(void* data, uint8_t code, uint8_t bits, int64_t* shape) {
  const phi_tensor tensor = {{data, {kDLCPU, 0}, 2, {code, bits, 1}, shape, NULL, 0}, 0};
  return tensor;
}

int main(int argc, char** argv) {
  const DLDevice cpu = {kDLCPU, 0};
  phi_context* context = NULL;
  const phi_op* op = NULL;
  Check(phi_context_create(cpu, NULL, &context));
  Check(phi_op_find("top_p_sampling", &op));

  float probabilities[4] = {0.125F, 0.125F, 0.75F, 0.F};
  float p = 0.5F;
  float chance = 0;
  int64_t id = 0;
  int64_t row[2] = {1, 4};
  int64_t single[2] = {1, 1};
  const phi_tensor x = Matrix(probabilities, kDLFloat, 32, row);
  const phi_tensor ps = Matrix(&p, kDLFloat, 32, single);
  const phi_tensor out = Matrix(&chance, kDLFloat, 32, single);
  const phi_tensor ids = Matrix(&id, kDLInt, 64, single);

  const phi_input inputs[] = {{&x, 1}, {&ps, 1}};
  const phi_tensor* outputs[] = {&out, &ids};
  const phi_call sample = {
      .arguments = {inputs, 2, NULL, 0}, .outputs = outputs, .output_count = 2};
  Check(phi_op_call(op, context, &sample));
  printf("token %d, of probability %g\n", (int)id, chance);

  if (argc > 1) {
    Check(phi_load_plugin(argv[1]));
    Check(phi_op_find("example_clip", &op));
    const phi_value range[] = {{.kind = PHI_VALUE_DEFAULT},
                               {.kind = PHI_VALUE_REAL, .as.real = 0.5}};
    const phi_tensor* in_place[] = {&x};
    const phi_call clip = {
        .arguments = {inputs, 1, range, 2}, .outputs = in_place, .output_count = 1};
    Check(phi_op_call(op, context, &clip));
    printf("clipped to %g\n", probabilities[2]);
  }
  phi_context_destroy(context);
  return 0;
}
