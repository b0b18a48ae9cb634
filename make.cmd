@echo off
rem The Makefile's targets for Windows: make demo, make gui, make test and make shortcut.
setlocal
cd /d "%~dp0"
rem The words after "test" go to pytest.
set WORDS=%*
set BIN=.venv\Scripts
set PIP_DISABLE_PIP_VERSION_CHECK=1
if "%~1"=="demo" goto install
if "%~1"=="gui" goto install
if "%~1"=="test" goto install
if "%~1"=="shortcut" goto install
echo Usage: make demo, make gui, make test or make shortcut
exit /b 2

:install
rem python.org's installer gives the command py; conda and the Microsoft Store give python.
if not exist %BIN%\python.exe py -3 -m venv .venv 2>nul
if not exist %BIN%\python.exe python -m venv .venv
if not exist %BIN%\python.exe goto no_python
%BIN%\python -c "import filecmp; exit(not filecmp.cmp('pyproject.toml', '.venv/installed'))" 2>nul
if not errorlevel 1 goto %~1
%BIN%\python -m pip install --quiet --editable ".[test]"
if errorlevel 1 exit /b 1
copy /y pyproject.toml .venv\installed >nul
goto %~1

:no_python
echo Error: rotascan needs Python 3.11 or later. Install it from python.org.
exit /b 1

:demo
if exist demo rmdir /s /q demo
set ROTASCAN_HOME=demo
%BIN%\rotascan learn-antennas --simulate --speed max
if errorlevel 1 exit /b 1
%BIN%\rotascan scan --simulate --speed max --phantom glandular-lesion -o demo\scan.h5 --patient-id DEMO-0001 --side left --cup 110 --operator "Demo Operator"
if errorlevel 1 exit /b 1
%BIN%\rotascan verify demo\scan.h5
if errorlevel 1 exit /b 1
%BIN%\python examples\section_radar_and_map.py demo\scan.h5 demo\image.png
exit /b %errorlevel%

:gui
%BIN%\rotascan --practice learn-antennas --simulate --status
if errorlevel 1 %BIN%\rotascan --practice learn-antennas --simulate --speed max
if errorlevel 1 exit /b 1
%BIN%\rotascan-gui --simulate --speed 10 --phantom glandular-lesion --right-phantom glandular
exit /b %errorlevel%

:shortcut
%BIN%\python -m rotascan.gui.shortcut
exit /b %errorlevel%

:test
%BIN%\python -m pytest -n auto %WORDS:~4%
exit /b %errorlevel%
