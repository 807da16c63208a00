status=0
expect() {
	got=$(set -- "$1" && . ./leap.sh)
	if [ "$got" != "$2" ]; then
		echo "FAIL: is $1 a leap year? got $got, want $2"
		status=1
	fi
}
expect 2023 no
expect 2024 yes
expect 1900 no
expect 2000 yes
exit $status
