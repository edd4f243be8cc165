/* weft._core: libweft's public API for Python, on CPython's stable ABI. _core.pyi has its types. */
#include "held.h"
#include "keywords.h"
#include "options.h"
#include "products.h"
#include "weights.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): CPython chooses the name
PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "weft._core", .m_size = -1};
    PyMethodDef *const tables[] = {matmul_functions,
                                   gemm_functions,
                                   weight_functions,
                                   device_functions,
                                   memory_functions,
                                   thread_functions,
                                   NULL};
    PyObject *module = PyModule_Create(&definition);
    bool good = module && intern_keywords() && create_held_type() &&
                PyModule_AddType(module, held_type) == 0 &&
                PyModule_AddStringConstant(module, "version", weft_version()) == 0;
    for (int32_t i = 0; good && tables[i]; i++)
        good = PyModule_AddFunctions(module, tables[i]) == 0;
    if (!good)
        Py_CLEAR(module);
    return module;
}
