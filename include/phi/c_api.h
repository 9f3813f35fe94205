/* libphi's C ABI: C99, no exceptions, DLPack tensors. Every op is called through its schema, so
 * this header does not change when ops are added. See docs/guides/integrating.md. */
#ifndef PHI_C_API_H_
#define PHI_C_API_H_

#include <stddef.h>
#include <stdint.h>

/* The host's own DLPack header if it has one (0.6 or later), else the copy installed with libphi.
 */
#if defined(__has_include)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif
#ifndef DLPACK_DLPACK_H_
#include "phi/dlpack/dlpack.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
/* NOLINTBEGIN(modernize-use-using, performance-enum-size): this is C. */

/* ---- Versions, errors and logging ---- */

/* It changes only if a struct or function here changes incompatibly. */
#define PHI_ABI_VERSION 1
int32_t phi_abi_version(void);
/* As in "0.1.0". */
const char* phi_version(void);

typedef enum {
  PHI_OK = 0,
  PHI_INVALID_ARGUMENT = 1,
  PHI_NOT_FOUND = 2, /* no such op, or no kernel for that dtype and device */
  PHI_OUT_OF_RANGE = 3,
  PHI_ALREADY_EXISTS = 4,
  PHI_RESOURCE_EXHAUSTED = 5,
  PHI_PRECONDITION_NOT_MET = 6,
  PHI_PERMISSION_DENIED = 7,
  PHI_EXECUTION_TIMEOUT = 8,
  PHI_UNIMPLEMENTED = 9,
  PHI_UNAVAILABLE = 10,
  PHI_FATAL = 11,
  PHI_EXTERNAL = 12, /* CUDA, or a callback, failed */
  PHI_UNKNOWN = 13
} phi_status;

/* The text of this thread's last failure; valid until its next one. Never null. */
const char* phi_last_error(void);

/* Severity is 0 for information, 1 for a warning and 2 for an error. Any thread may call it. */
typedef void (*phi_log_callback)(void* user_data, int32_t severity, const char* file, int32_t line,
                                 const char* text);
/* Null restores the default: glog, or stderr in a build without it. */
void phi_set_log_callback(phi_log_callback callback, void* user_data);
phi_status phi_set_flag(const char* name, const char* value);

/* ---- Tensors and attributes ---- */

/* DLPack type codes that its 0.6 header lacks. Each has 8 bits. */
enum { PHI_DL_BOOL = 6, PHI_DL_FLOAT8_E4M3FN = 10, PHI_DL_FLOAT8_E5M2 = 12 };
/* The same bit as DLPack 1.0's read-only flag. */
enum { PHI_TENSOR_READ_ONLY = 1 };
enum { PHI_MAX_RANK = 9 };

/* Null strides mean contiguous. Pinned memory counts as the CPU's, and managed memory as its GPU's.
 */
typedef struct {
  DLTensor dl;
  uint64_t flags;
} phi_tensor;

/* The rank is -1 for an output that the call does not produce. */
typedef struct {
  DLDataType dtype;
  int32_t rank;
  int64_t extents[PHI_MAX_RANK];
} phi_shape;

typedef enum {
  PHI_VALUE_DEFAULT = 0, /* not given */
  PHI_VALUE_BOOL,        /* as.integer */
  PHI_VALUE_INT,         /* as.integer; it also serves where a real number is wanted */
  PHI_VALUE_REAL,        /* as.real */
  PHI_VALUE_STRING,      /* as.string; it also names a dtype, a layout or a place */
  PHI_VALUE_DTYPE,       /* as.dtype */
  PHI_VALUE_LIST         /* as.list */
} phi_value_kind;

typedef struct phi_value {
  phi_value_kind kind;
  union {
    int64_t integer;
    double real;
    const char* string;
    DLDataType dtype;
    struct {
      const struct phi_value* items;
      size_t count;
    } list;
  } as;
} phi_value;

/* ---- Contexts ---- */

/* One device's generator, data-fault word and memory. Threads may call ops on one context at once,
 * but not while another thread changes its settings. `stream` is always a cudaStream_t; the CPU
 * ignores it. */
typedef struct phi_context phi_context;

/* For scratch. `allocate` returns null on failure. A block is released while work that uses it may
 * still be queued on `stream`; one handed out during a capture must stay reserved for the graph. */
typedef struct {
  void* (*allocate)(void* user_data, size_t bytes, void* stream);
  void (*release)(void* user_data, void* block, void* stream);
  void* user_data;
} phi_allocator;

/* 0 where there is no driver, or the library was built without CUDA. */
int32_t phi_gpu_count(void);

/* With a null allocator, scratch comes from the heap or from a stream-ordered CUDA pool. */
phi_status phi_context_create(DLDevice device, const phi_allocator* allocator,
                              phi_context** context);
void phi_context_destroy(phi_context* context);
phi_status phi_context_seed(phi_context* context, uint64_t seed);
phi_status phi_context_set_dependent_launch(phi_context* context, int32_t enabled);
phi_status phi_context_wait(phi_context* context, void* stream);

enum {
  PHI_FAULT_SAMPLING_ROW = 1,
  PHI_FAULT_EMBEDDING_ID = 2,
  PHI_FAULT_SEQUENCE_OFFSETS = 4,
  PHI_FAULT_CACHE_INDEX = 8,
  PHI_FAULT_POSITION = 16,
  PHI_FAULT_QUANTIZATION = 32,
  PHI_FAULT_ROUTING = 64
};
/* Waits for the stream, then returns and clears the data-fault word. */
phi_status phi_context_take_data_faults(phi_context* context, void* stream, uint32_t* faults);
/* The same in stream order, without waiting. The device must be able to write `destination`. */
phi_status phi_context_take_data_faults_async(phi_context* context, void* stream,
                                              uint32_t* destination);

/* Memory from the context's allocator, for a host that has none of its own. */
typedef struct phi_block phi_block;
phi_status phi_block_allocate(phi_context* context, void* stream, size_t bytes, phi_block** block);
void* phi_block_data(const phi_block* block);
void phi_block_release(phi_block* block);

/* ---- Groups of ranks, for the collectives; see docs/ops/collectives.md ---- */

/* One rank's end of a group. */
typedef struct phi_comm phi_comm;
enum { PHI_UNIQUE_ID_BYTES = 128 };

/* One rank makes the id. Then all call phi_comm_create with it, which waits for the others. */
phi_status phi_comm_unique_id(char id[PHI_UNIQUE_ID_BYTES]);
phi_status phi_comm_create(int32_t gpu, const char id[PHI_UNIQUE_ID_BYTES], int32_t rank,
                           int32_t size, phi_comm** comm);
/* From the host's ncclComm_t, which stays its own. */
phi_status phi_comm_borrow(void* nccl_comm, phi_comm** comm);
/* Fills `comms` with so many ranks on the CPU, for a thread each. */
phi_status phi_comm_create_threads(int32_t size, phi_comm** comms);
void phi_comm_destroy(phi_comm* comm);

phi_status phi_comm_describe(const phi_comm* comm, int32_t* rank, int32_t* size, DLDevice* device);
/* Ends this rank's waiting, and fails its later calls. Another thread may call it: with NCCL, while
 * the first waits for its stream, and is not inside a call. One that is borrowed refuses. */
phi_status phi_comm_abort(phi_comm* comm);
/* The context borrows it. Null removes it. */
phi_status phi_context_set_comm(phi_context* context, phi_comm* comm);

/* ---- Ops and their schemas. Handles, schemas and their strings are valid for good. ---- */

typedef struct phi_op phi_op;

enum {
  PHI_ARGUMENT_OPTIONAL = 1,
  PHI_ARGUMENT_LIST = 2,
  PHI_ARGUMENT_MAY_BE_ON_HOST = 4,
  PHI_ARGUMENT_IN_PLACE = 8, /* an output that is meant to be its may_alias */
  /* An input that may be one number: a tensor with no axes, which may be on the host. */
  PHI_ARGUMENT_OR_FLOAT32 = 16,
  PHI_ARGUMENT_OR_INT64 = 32
};

typedef struct {
  const char* name;
  const char* doc;
  const char* type;      /* "Tensor", or an attribute's C++ type, such as "int" or "IntArray" */
  const char* may_alias; /* for an output, the inputs whose memory it may share, as "x, y" */
  uint32_t flags;        /* an attribute is optional if it has a default */
  phi_value default_value;
} phi_argument;

typedef struct {
  const char* name;
  const char* doc;
  const char* const* aliases;
  size_t alias_count;
  const phi_argument* inputs;
  size_t input_count;
  const phi_argument* attributes;
  size_t attribute_count;
  const phi_argument* outputs;
  size_t output_count;
  int32_t uses_workspace;
} phi_schema;

/* The name of the index-th op, or null past the last. Loading a plug-in may renumber them. */
const char* phi_op_name(size_t index);
phi_status phi_op_find(const char* name, const phi_op** op);
const phi_schema* phi_op_schema(const phi_op* op);

phi_status phi_load_plugin(const char* path);
/* The index-th thing that the registry has refused, or null; valid until this thread asks again. */
const char* phi_registration_error(size_t index);

/* ---- Calls ---- */

/* One tensor, a list of them, or with a count of 0, none. */
typedef struct {
  const phi_tensor* tensors;
  size_t count;
} phi_input;

/* In the schema's order. Optional inputs and attributes with defaults may be left off the end. */
typedef struct {
  const phi_input* inputs;
  size_t input_count;
  const phi_value* attributes;
  size_t attribute_count;
} phi_arguments;

/* Sets *tensor to memory of that shape on the context's device, or leaves it null to go without an
 * optional output. *tensor is read before the next callback. Any status but PHI_OK ends the call.
 */
typedef phi_status (*phi_supply_callback)(void* user_data, size_t output, const phi_shape* shape,
                                          const phi_tensor** tensor);

/* Zero the fields that are not used. */
typedef struct {
  phi_arguments arguments;
  /* Each must have its result's dtype, and room for it. A null or missing one goes to `supply`. */
  const phi_tensor* const* outputs;
  size_t output_count;
  phi_supply_callback supply;
  void* supply_user_data;
  void* stream;
  /* Scratch for this call, aligned to 16 bytes, in place of the context's allocator. */
  void* workspace;
  size_t workspace_bytes;
} phi_call;

/* On failure nothing has been written, and the context can still be used. */
phi_status phi_op_call(const phi_op* op, phi_context* context, const phi_call* call);

/* For these two the inputs' data may be null. `shapes` has one entry per output of the schema. */
phi_status phi_op_infer_shapes(const phi_op* op, const phi_arguments* arguments, phi_shape* shapes,
                               size_t shape_count);
phi_status phi_op_workspace_bytes(const phi_op* op, phi_context* context,
                                  const phi_arguments* arguments, size_t* bytes);

/* NOLINTEND(modernize-use-using, performance-enum-size) */
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PHI_C_API_H_ */
