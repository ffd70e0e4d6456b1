package index

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"
	"unsafe"

	"modernc.org/libc"
	sqlite "modernc.org/sqlite/lib"
)

// SQLite does not verify its file: one corrupt byte in a key or a pointer hides rows without an error. Each page therefore ends
// in a checksum, stored in the reserved bytes that SQLite's file format provides.
const (
	pageSize       = 4096
	usablePageSize = pageSize - crc32.Size
	headerSize     = 100
)

// buildEmptyDatabase returns a one-page database with no tables and with reserved bytes for the checksums, which no SQL
// statement can configure. See https://www.sqlite.org/fileformat.html for the fields.
func buildEmptyDatabase() []byte {
	const tableLeafPageType = 13
	page := make([]byte, pageSize)
	copy(page, "SQLite format 3\x00")
	binary.BigEndian.PutUint16(page[16:], pageSize)
	copy(page[18:], []byte{1, 1, pageSize - usablePageSize, 64, 32, 32})
	page[headerSize] = tableLeafPageType
	binary.BigEndian.PutUint16(page[headerSize+5:], usablePageSize)
	writePageChecksum(page, 0)
	return page
}

// computePageChecksum seeds the checksum with the page number, so that a page at the wrong offset also fails.
func computePageChecksum(page []byte, offset int64) uint32 {
	return crc32.Update(uint32(offset/pageSize), crc32.IEEETable, page[:usablePageSize])
}

func writePageChecksum(page []byte, offset int64) {
	binary.BigEndian.PutUint32(page[usablePageSize:], computePageChecksum(page, offset))
}

// isValidRead reports whether data, read at offset, has a valid checksum. A read of only the header passes, because SQLite reads
// it again with its page.
func isValidRead(data []byte, offset int64) bool {
	if offset+int64(len(data)) <= headerSize {
		return true
	}
	return len(data) == pageSize && binary.BigEndian.Uint32(data[usablePageSize:]) == computePageChecksum(data, offset)
}

// checkedVFS names a VFS that wraps SQLite's native one and adds checksums to database page reads and writes. The driver's Go
// VFS interface would require reimplementing locking and the write-ahead log.
const checkedVFS = "spiral-checked"

// The driver is C translated to Go, in which every address and every function is a uintptr.
type (
	openFunc            = func(tls *libc.TLS, vfs, name, file uintptr, flags int32, outFlags uintptr) int32
	transferFunc        = func(tls *libc.TLS, file, buffer uintptr, size int32, offset int64) int32
	characteristicsFunc = func(tls *libc.TLS, file uintptr) int32
)

// fromC reinterprets value as a pointer or a function of type T.
func fromC[T any](value uintptr) T { return *(*T)(unsafe.Pointer(&value)) }

// toC converts a function to a uintptr. It must be a top-level function, whose address is fixed.
func toC[Func any](function Func) uintptr { return *(*uintptr)(unsafe.Pointer(&function)) }

// checkedMethods replaces a file's method table and keeps the address of the native one.
type checkedMethods struct {
	sqlite.Tsqlite3_io_methods
	nativeMethods uintptr
}

var (
	nativeVFS  uintptr
	wrapperVFS sqlite.Tsqlite3_vfs

	methodsLock sync.Mutex
	// wrappersByNative maps each native method table to its wrapper. SQLite has one table for each locking style.
	wrappersByNative = map[uintptr]uintptr{}
)

var registerVFS = sync.OnceValue(func() (err error) {
	tls := libc.NewTLS()
	defer tls.Close()
	nativeVFS = sqlite.Xsqlite3_vfs_find(tls, 0)
	wrapperVFS = *fromC[*sqlite.Tsqlite3_vfs](nativeVFS)
	wrapperVFS.FxOpen = toC[openFunc](openChecked)
	if wrapperVFS.FzName, err = libc.CString(checkedVFS); err != nil {
		return err
	}
	if sqlite.Xsqlite3_vfs_register(tls, uintptr(unsafe.Pointer(&wrapperVFS)), 0) != sqlite.SQLITE_OK {
		return errors.New("cannot register the SQLite VFS")
	}
	return nil
})

func openChecked(tls *libc.TLS, _, name, file uintptr, flags int32, outFlags uintptr) int32 {
	code := fromC[openFunc](fromC[*sqlite.Tsqlite3_vfs](nativeVFS).FxOpen)(tls, nativeVFS, name, file, flags, outFlags)
	if code != sqlite.SQLITE_OK || flags&sqlite.SQLITE_OPEN_MAIN_DB == 0 {
		return code
	}
	openedFile := fromC[*sqlite.Tsqlite3_file](file)
	methods := wrapMethods(tls, openedFile.FpMethods)
	if methods == 0 {
		return sqlite.SQLITE_NOMEM
	}
	openedFile.FpMethods = methods
	return code
}

// wrapMethods returns the wrapper for the method table nativeMethods. SQLite allocates the wrapper, because Go memory must not
// be referenced through a uintptr.
func wrapMethods(tls *libc.TLS, nativeMethods uintptr) uintptr {
	methodsLock.Lock()
	defer methodsLock.Unlock()
	if wrappersByNative[nativeMethods] != 0 {
		return wrappersByNative[nativeMethods]
	}
	wrappersByNative[nativeMethods] = sqlite.Xsqlite3_malloc(tls, int32(unsafe.Sizeof(checkedMethods{})))
	if methods := fromC[*checkedMethods](wrappersByNative[nativeMethods]); methods != nil {
		*methods = checkedMethods{*fromC[*sqlite.Tsqlite3_io_methods](nativeMethods), nativeMethods}
		methods.FxRead, methods.FxWrite = toC[transferFunc](readChecked), toC[transferFunc](writeChecked)
		methods.FxDeviceCharacteristics = toC[characteristicsFunc](disableSubpageReads)
	}
	return wrappersByNative[nativeMethods]
}

func getNativeMethods(file uintptr) *sqlite.Tsqlite3_io_methods {
	return fromC[*sqlite.Tsqlite3_io_methods](fromC[*checkedMethods](fromC[*sqlite.Tsqlite3_file](file).FpMethods).nativeMethods)
}

func readChecked(tls *libc.TLS, file, buffer uintptr, size int32, offset int64) int32 {
	code := fromC[transferFunc](getNativeMethods(file).FxRead)(tls, file, buffer, size, offset)
	if code == sqlite.SQLITE_OK && !isValidRead(libc.GoBytes(buffer, int(size)), offset) {
		return sqlite.SQLITE_IOERR_DATA
	}
	return code
}

func writeChecked(tls *libc.TLS, file, buffer uintptr, size int32, offset int64) int32 {
	if size == pageSize {
		writePageChecksum(libc.GoBytes(buffer, pageSize), offset)
	}
	return fromC[transferFunc](getNativeMethods(file).FxWrite)(tls, file, buffer, size, offset)
}

func disableSubpageReads(tls *libc.TLS, file uintptr) int32 {
	return fromC[characteristicsFunc](getNativeMethods(file).FxDeviceCharacteristics)(tls, file) &^ sqlite.SQLITE_IOCAP_SUBPAGE_READ
}
