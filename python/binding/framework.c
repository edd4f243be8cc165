#include "framework.h"

#include "ndarray.h"

#include <dlfcn.h>

static const exchange_table *read_exchange(PyObject *capsule) {
    static const char name[] = "dlpack_exchange_api";
    const exchange_table *table =
        PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
    while (table && table->major > EXCHANGE_MAJOR_VERSION)
        table = table->older_table;
    return table && table->major == EXCHANGE_MAJOR_VERSION && table->view ? table : NULL;
}

/* PyTorch's stable C interface has had both functions since 2.10. */
static void find_pool(const char *path, framework *kind) {
    void *library = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library)
        return;
    *(void **)&kind->count_threads = dlsym(library, "torch_get_num_threads");
    if (kind->count_threads)
        *(void **)&kind->parallel_for = dlsym(library, "torch_parallel_for");
}

static const framework *learn(PyObject *adapter) {
    static framework *known;
    for (const framework *kind = known; kind; kind = kind->next)
        if (kind->adapter == adapter)
            return kind;

    framework read = {.adapter = adapter};
    PyObject *exchange;
    const char *library;
    int shares_stream;
    /* Never released, which keeps its items and the adapter alive. */
    PyObject *traits = PyObject_CallMethod(adapter, "traits", NULL);
    if (!traits || !PyArg_ParseTuple(traits, "OOOOOpz", &read.export, &read.stream, &read.allocate,
                                     &read.prepare_to_write, &exchange, &shares_stream, &library))
        return NULL;
    read.exchange = read_exchange(exchange);
    if (PyObject_SetAttrString(adapter, "has_exchange", read.exchange ? Py_True : Py_False) < 0)
        return NULL;
    read.shares_stream = shares_stream;
    find_pool(library, &read);

    framework *kind = malloc(sizeof *kind);
    if (!kind) {
        PyErr_NoMemory();
        return NULL;
    }
    *kind = read;
    kind->next = known;
    return known = kind;
}

const framework *framework_of(PyObject *array) {
    /* Two, since a call often has tensors and parameters. */
    static struct {
        PyObject *type;
        const framework *kind;
    } recent[2];
    PyObject *type = (PyObject *)Py_TYPE(array);
    for (int32_t i = 0; i < COUNT_OF(recent); i++)
        if (recent[i].type == type)
            return recent[i].kind;

    PyObject *adapter = load_numpy() ? ask_python("adapter_for", type) : NULL;
    const framework *kind = adapter ? learn(adapter) : NULL;
    Py_XDECREF(adapter);
    if (kind) {
        PyObject *evicted = recent[1].type;
        recent[1] = recent[0];
        recent[0].type = Py_NewRef(type);
        recent[0].kind = kind;
        Py_XDECREF(evicted);
    }
    return kind;
}
